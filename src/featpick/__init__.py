"""Which few clinical variables should we collect, and do they beat the clinicians' list?"""

__version__ = "0.1.0"
