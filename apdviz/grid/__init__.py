import numpy as np

# Once glibc has freed a block this large, it reuses the memory of smaller grids. Until then it
# hands each back to the system, and fetching it again costs GCMC a tenth of its time.
np.empty(32_000_000, np.uint8)
