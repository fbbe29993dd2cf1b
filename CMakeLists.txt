cmake_minimum_required(VERSION 4.4)
project(boxwright VERSION 0.1.0 LANGUAGES C CXX)

option(BOXWRIGHT_TESTS "Build the tests" ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Language.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Fingerprint.cmake)
include(cmake/Rooms.cmake)

# A room may use only the rooms before it. src/torch is a project of its own.
set(BOXWRIGHT_ROOMS
    base detection graph cpu storage workers formats imaging models data engine config report train
    check plan export prepare init cloud cli api)

foreach(room IN LISTS BOXWRIGHT_ROOMS)
  add_subdirectory(src/${room})
endforeach()

add_subdirectory(tools)
include(cmake/Install.cmake)

if(BOXWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
