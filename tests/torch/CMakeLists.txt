# The CPU executor's comparisons with the twin, linked again to test the LibTorch executor. They need the
# plug-in. BOXWRIGHT_TEST_DEVICE=cuda runs them on a GPU.
set(shared "/(comparison|network|tape|twin|(fusion|ops|random_graph|windows)_test)\\.cc\\.o$")
add_executable(torch_test executor_test.cc "$<FILTER:$<TARGET_OBJECTS:cpu_test>,INCLUDE,${shared}>")
set_target_properties(torch_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(torch_test PRIVATE -O0)
target_link_libraries(torch_test PRIVATE boxwright_train boxwright_test_support GTest::gmock_main)
# In one process, since LibTorch is slow to load.
add_test(NAME torch_executor COMMAND torch_test --gtest_brief=1)
set_tests_properties(torch_executor PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")

add_library(stale_plugin MODULE stale_plugin.cc)
set_target_properties(stale_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(stale_plugin PRIVATE boxwright_options)
