"""The most that featpick accepts. Past a limit, the refusal is quick and names it."""

MAX_UPLOAD_BYTES = 8 * 2**30
MAX_DECOMPRESSED_BYTES = 32 * 2**30
MAX_ROWS = 200_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 2_000_000_000
MAX_CODES = 1_000_000
MAX_LEVELS = 100_000
MAX_CLASSES = 50
LARGEST_MEASUREMENT = 1e30  # a number beyond it is read as a gap
MAX_SPEC_BYTES = 2 * 2**20
MAX_SPEC_DEPTH = 16
MAX_POSTED_ROWS = 10_000
MAX_POSTED_BYTES = 8 * 2**20
MAX_MODEL_FITS = 2_000_000

# Any file may unpack to FREE_DECOMPRESSED_BYTES; beyond that it must keep to the ratio.
FREE_DECOMPRESSED_BYTES = 256 * 2**20
MAX_COMPRESSION_RATIO = 200
