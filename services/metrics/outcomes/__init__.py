"""A folder for each kind of outcome: `catalogue` defines its metrics, `link` turns a model's scores
into predictions, and `scorer` measures those.
"""
