project(
  'kernsmooth-core', 'c', 'cython',
  version: '0.3.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.3',
  # gnu11, since strict C11 turns fused multiply-add off. Release wheels turn the limited API on;
  # free-threaded Python refuses it.
  default_options: ['buildtype=release', 'c_std=gnu11', 'python.allow_limited_api=false'],
)

py = import('python').find_installation(pure: false)

subdir('src')

install_subdir(
  'kernsmooth_core',
  install_dir: py.get_install_dir(),
  exclude_directories: '__pycache__',
  install_tag: 'python-runtime',
)
