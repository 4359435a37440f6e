from setuptools import Extension, setup

import kernsmooth_core

extension = Extension("in_c", ["in_c.c"], include_dirs=[kernsmooth_core.get_include()])
setup(name="in_c", ext_modules=[extension])
