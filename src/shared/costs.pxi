# The thresholds at which one path takes over from another, and the sizes of chunks. They decide the
# speed and the last bits of a result, and never whether it keeps the promise.
#
# All are rough. They were set by timing on one AVX-512 core, and no script reproduces them. What is
# measured is their effect: `python bench internals/paths gains` times each path against the way
# round it, and `crossovers` does so on each side of the main thresholds. A ratio well under 1 there
# means that a path takes over too soon.
#
# On an AVX-512 core, just inside its threshold, each of these ran within 1.3x of the way round it:
# sorted cells, their interpolation, the cell grid, sliding sums and the two-stage filter. A tricube
# filter still gained 3x near MOST_TAPS.

# Sorted cells against sums over samples, in nanoseconds.
cdef double CELL_COST = 150.0, CELL_QUERY_COST = 2.0
cdef double DIRECT_QUERY_COST = 8.0, PAIR_COST = 0.7  # a pair is a query and a sample
cdef double TIGHT_SPAN = 0.125  # bandwidths; samples that span less give cells no variance
cdef enum:
    FEW_PER_CELL = 16  # with no more queries than this, cells that prove little are a real loss
    SPARSE_RUN = 32  # queries that are routed at once where both they and the samples are sparse
    CELL_PIECE_QUERIES = 64  # fewer queries in a cell are not worth interpolating

# The cell grid against a sort.
cdef enum:
    SORTING_SHARE = 8  # a pass over the samples costs as much as sorting 1 / 8 as many queries
    FEWEST_REUSED = 32768  # samples; with fewer, a call from Python costs too little to prepare for
    MAX_GRID_CELLS = 4096  # beyond this, a block leaves too few samples in each cell
    SAMPLES_PER_GRID_CELL = 16  # with fewer, sorting is as quick
    MAX_SUBCELL_CELLS = 1024  # whose subcells fit the second-level cache
    SAMPLES_PER_SUBCELL = 4  # with fewer, turning subcells into cells costs more than it saves

# Filters on even samples.
cdef double LEAST_STAGED = 7.5, MOST_STAGED = 125.0  # steps to a bandwidth, for two stages
cdef enum:
    FEWEST_SAMPLES = 4096  # that repay finding the taps
    MOST_TAPS = 300  # beyond this, the general paths are as quick
    MOST_BOX_TAPS = 40  # the same where prefix sums would serve
    MOST_MASKED_TAPS = 96  # on each side, with holes or weights
    FEWEST_ON_LATTICE = 16  # queries that repay those taps
    THINNEST_LATTICE = 3  # points to a query

# Sliding sums.
cdef enum:
    # Plain sums are quicker in a window of up to so many samples, so many more for each degree of
    # the kernel, and so many more for each lane if the fit is not a line.
    SLIDING_WINDOW = 28
    SLIDING_PER_DEGREE = 4
    SLIDING_UNLIKE_LINE = 4
    PLAIN_RUN = 64  # queries that are left to plain sums at once

# Prefix sums.
cdef enum:
    SAMPLES_PER_RECURSION = 512  # that the recursions pass in the time of one query's direct sums
    SAMPLES_PER_PREFIX = 64  # to a query; with more, a block for each query is quicker
    FEWEST_IN_BLOCK = 6  # queries; fewer are left to plain sums or to careful steps
    MOST_IN_BLOCK = 4096  # queries or samples, for a kernel with no edge
    MOST_BOXED_MEANS = 64  # samples of a series whose windows are quicker one after another
    FEWEST_IN_BOX = 8  # samples in a window; plain sums are quicker for fewer
    FEWEST_IN_GAUSSIAN = 128  # likewise
    MOST_LAGS = 56  # samples in a window, at which sums over lags may start; they end at twice that
    FEWEST_IN_RUN = 20  # samples that repay proxies, which a dozen blocks of a Gaussian then use

# Quantiles and deviations.
cdef enum:
    MOST_SELECTED = 96  # samples in a window whose quantile is found without splitting it
    FEWEST_SPREAD_QUERIES = 12  # that repay the engine's sums; each costs a window otherwise

# Weights that columns share. The costs are in units of one sample of one column.
cdef enum:
    WEIGHTS_COST = 65  # of finding a sample's weight
    COLUMN_FIT_COST = 1000  # of one column's estimate by a fast path
    COLUMN_CELLS_COST = 420  # the same by sorted cells
    COLUMN_WINDOW = 320  # samples; with more, a fast path for each column is quicker

# Direct sums. A batch of queries shares one list of sources. It spans at most so many bandwidths,
# or this share of its distance from the data. Wider batches need narrower runs of proxies.
cdef double BATCH_SPAN = 2.0, BATCH_SHARE = 0.5
cdef double LIKE_WIDTHS = 1.1  # the ratio of the widths of neighbours within a batch
cdef enum:
    DIRECT_PIECE_QUERIES = NODES + 8  # fewer queries are not worth interpolating
    SHORTEST_RUN = NODES + 8  # that is worth replacing by proxies
    FEW_SOURCES = 48  # a window of so few samples is not worth condensing
    FEW_TIES = 16  # up to here, a plain loop merges ties sooner than the tree
    SHARED_WINDOW = 256  # a vector of queries may share this many samples, however far apart
    # Where weights have edges, each query pays for the samples that they pass within the batch.
    EDGED_QUERIES = 1024
    EDGED_SAMPLES = 192
    EDGED_VECTOR_SAMPLES = 2048
    REFITTED_WINDOW = 128  # samples, up to which a delicate likelihood is fitted again alone
    MAX_BACKOFF = 16  # batches for which a cheap attempt that keeps failing is skipped

# Cells in two dimensions against the tree of boxes, in nanoseconds.
cdef double TILE_COST = 6000.0, TILED_SAMPLE_COST = 10.0, LISTED_SAMPLE_COST = 0.7
cdef double PLANE_COST = 4.0  # of a listed sample, over that for a mean
cdef enum:
    CELLS_IN_WINDOW = 80
    SAMPLES_PER_TILE = 16  # on average, at least; a tile takes the memory of 60 samples
    MOST_TILES = 262144
    SPARE_TILES = 4096  # that any samples may have
    FEWEST_PATCHED = 256  # queries of a square, and samples near it, that may repay a grid
    FEWEST_BOXED = 16  # queries of a cell, that repay a box

# A chunk is one call of the kernels, a few milliseconds of work at most.
# `python bench internals/interrupts` measures how long a call takes to notice Ctrl-C.
cdef enum:
    CHUNK = 262144  # samples or queries in a simple pass; a multiple of the tree's leaf
    CHUNK_QUERIES = 131072
    CHUNK_VALUES = 1048576  # of columns that share their weights
    CHUNK_SHARED_QUERIES = 32768  # and the most queries for those
    CHUNK_NEWTON = 2048  # queries that each need Newton's method
    CHUNK_SAMPLES = 1048576
    CHUNK_PAIRS = 16777216  # of a query and a sample, if every sample counted
    CHUNK_TAPS = 2097152  # products, in a pass over a grid
    PIECE_ROWS = 16384  # of a series, at least; a few arrays of them fit the second-level cache
    HALO_SHARE = 8  # times the rows of its halos that a piece should have
    SHORT_GROUP = 256  # rows; longer ones that lie together are quicker alone than in one sweep
    SERIES_COST = 16  # rows that take as long as starting a series does
    FEWEST_QUERIES_ND = 16
    MOST_QUERIES_ND = 2048
