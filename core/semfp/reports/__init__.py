"""The signed PDF, the evidence that it carries, and its verifier."""

import logging
import warnings

# pyHanko logs a traceback for each fault that it then reports anyway.
logging.getLogger("pyhanko").addHandler(logging.NullHandler())

# pyHanko imports a name that cryptography has deprecated. semfp signs with RSA alone.
warnings.filterwarnings("ignore", "DSA is deprecated")
