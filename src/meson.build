cc = meson.get_compiler('c')

headers = include_directories('c', '../kernsmooth_core/include')

tables = custom_target(
  output: 'tables.h',
  input: 'tables.py',
  depend_files: 'kernel_shapes.py',
  command: [py, '-B', '@INPUT@', '@OUTPUT@'],
)

cython_args = [
  '-3',
  '-I', meson.project_source_root(),
  '-I', meson.current_source_dir() / 'shared',
  '-X', 'boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False',
  '-X', 'auto_pickle=False,freethreading_compatible=True',
]

py.extension_module(
  '_core', '_core.pyx', tables,
  cython_args: cython_args + ['--module-name', 'kernsmooth_core._core'],
  c_args: [
    '-DKERNSMOOTH_COMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
    '-Wno-unused-function',  # Cython writes converters for structs that never reach Python
    '-fno-math-errno', '-fno-trapping-math',
    '-DKERNSMOOTH_VERSION="@0@"'.format(meson.project_version()),
  ],
  dependencies: cc.find_library('m', required: false),
  include_directories: headers,
  limited_api: '3.11',
  install: true,
  subdir: 'kernsmooth_core',
)

isas = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mpopcnt']
  isas += {'avx2': avx2, 'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl']}
endif

kernel_args = [
  '-Wno-unused-function',
  '-fno-math-errno',
  '-fno-trapping-math',
]
if cc.get_id() == 'gcc'
  kernel_args += [
    '-fno-tree-loop-distribute-patterns',  # or a few vectors are cleared by a slow string instruction
    '-fschedule-insns', '-fsched-pressure',  # or chains that the source interleaves are pulled apart
  ]
endif

# `cdef inline` is how the kernels are specialised by degree, so it must not be a mere hint. A build
# for debugging does without, and under the sanitizers compiles ten times sooner.
debugging = get_option('optimization') in ['0', 'g', '1']
foreach isa, flags : isas
  if not debugging
    flags += '-DCYTHON_INLINE=inline __attribute__((always_inline))'
  endif
  py.extension_module(
    '_kernels_' + isa, 'kernels.pyx', tables,
    cython_args: cython_args + ['--module-name', 'kernsmooth_core._kernels_' + isa],
    c_args: kernel_args + flags,
    dependencies: cc.find_library('m', required: false),
    include_directories: headers,
    limited_api: '3.11',
    install: true,
    subdir: 'kernsmooth_core',
  )
endforeach
