project('scale', 'c', default_options: ['warning_level=3', 'werror=true', 'c_std=c11'])
openmp = dependency('openmp')
kernels = static_library('kernels', 'kernels.c', dependencies: openmp)
executable('from_c', 'main.c', link_with: kernels, dependencies: openmp)
