from setuptools import Extension, setup

import kernsmooth_core

extension = Extension("in_cython", ["in_cython.pyx"], include_dirs=[kernsmooth_core.get_include()])
setup(name="in_cython", ext_modules=[extension])
