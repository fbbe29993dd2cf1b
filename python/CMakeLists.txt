# The Python package, on a Boxwright that is installed where CMAKE_PREFIX_PATH says. See docs/library.md.
cmake_minimum_required(VERSION 4.4)
project(boxwright_python LANGUAGES CXX)

option(BOXWRIGHT_BUNDLE "Put the command and all the libraries into the package" OFF)

include(../cmake/Language.cmake)
find_package(boxwright CONFIG REQUIRED)
find_package(Python 3.11 COMPONENTS Interpreter Development.Module REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cc)
target_link_libraries(_core PRIVATE boxwright::boxwright)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core DESTINATION boxwright)
install(DIRECTORY boxwright DESTINATION . PATTERN __pycache__ EXCLUDE)

if(BOXWRIGHT_BUNDLE)
  cmake_path(SET program NORMALIZE ${boxwright_DIR}/../../../bin/boxwright)
  install(PROGRAMS ${program} DESTINATION boxwright/bin)
  install(PROGRAMS packaging/boxwright DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/packaging/bundle.py\"
                                        \"\${CMAKE_INSTALL_PREFIX}/boxwright\" COMMAND_ERROR_IS_FATAL ANY)")
endif()
