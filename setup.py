"""The one compiled module. Everything else about the package is in pyproject.toml."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

loop = Extension("pcatool.io.formats.text._decimal_loop", ["pcatool/io/formats/text/decimal_loop.py"])
unchecked = {"boundscheck": False, "wraparound": False, "initializedcheck": False, "cdivision": True}
(loop,) = cythonize([loop], build_dir="build/cython", compiler_directives=unchecked, force=True)
loop.optional = True  # Without a compiler or Python's headers, the install goes on and Arrow does the work.
setup(ext_modules=[loop] if sys.byteorder == "little" else [])
