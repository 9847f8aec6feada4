"""The built-in checks, one module for each family. A script arranges, holds, acts and judges."""
