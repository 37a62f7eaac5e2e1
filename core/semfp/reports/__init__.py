"""The signed PDF, the evidence that it carries, and its verifier."""

import warnings

# pyHanko imports a name that cryptography has deprecated. semfp signs with RSA alone.
warnings.filterwarnings("ignore", "DSA is deprecated")
