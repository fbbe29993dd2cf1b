boxwright_room_test(cpu LIBRARIES hwy::hwy)
set_source_files_properties(pair_product_test.cc product_test.cc software_engines.cc software_tiles.cc tape.cc twin.cc
                            PROPERTIES COMPILE_OPTIONS -O1)
# Compiled for the same instruction sets as the kernels.
get_target_property(kernel_definitions boxwright_cpu COMPILE_DEFINITIONS)
set_source_files_properties(software_engines.cc PROPERTIES COMPILE_DEFINITIONS "${kernel_definitions}")

# A process can hold only one instruction set.
foreach(instruction_set amx avx512_bf16 avx512 avx2 baseline)
  add_test(NAME cpu_on_${instruction_set} COMMAND cpu_test --gtest_brief=1)
  set_tests_properties(cpu_on_${instruction_set} PROPERTIES
    ENVIRONMENT "BOXWRIGHT_TEST_INSTRUCTION_SET=${instruction_set};RC_PARAMS=seed=1"
    SKIP_REGULAR_EXPRESSION "This processor lacks")
endforeach()
