find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

add_library(boxwright_test_support STATIC support/files.cc)
target_include_directories(boxwright_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(boxwright_test_support PRIVATE BOXWRIGHT_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
target_link_libraries(boxwright_test_support PUBLIC boxwright_base GTest::gmock rapidcheck)

add_library(boxwright_test_offline OBJECT support/offline.cc)
target_sources(boxwright_test_support INTERFACE $<TARGET_OBJECTS:boxwright_test_offline>)

# Makes <name>_test from the current folder. LIBRARIES: what it needs besides its room.
function(boxwright_room_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE boxwright_${name} boxwright_test_support GTest::gmock_main
                                             ${test_LIBRARIES})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# cli/ is tested end to end, by pytest.
foreach(room base detection graph cpu storage workers formats imaging models data engine config report train
             torch prepare fuzz)
  add_subdirectory(${room})
endforeach()
