"""The error constants of the Gaussian's cells, measured, beside those of src/tables.py."""

from cell_errors import errors
from measure import heading, row

import tables

if __name__ == "__main__":
    for name, expansion in tables.EXPANSIONS.items():
        heading(name, "Offset", "Measured", "In tables.py")
        for offset, error in enumerate(errors(expansion, 121)):
            row(str(offset), f"{error:.2e}", f"{expansion.errors[offset]:.2e}")
