boxwright_room_test(cpu)
set_source_files_properties(product_test.cc tape.cc twin.cc PROPERTIES COMPILE_OPTIONS -O1)

# A process can hold only one instruction set.
foreach(instruction_set avx512 avx2 baseline)
  add_test(NAME cpu_on_${instruction_set} COMMAND cpu_test --gtest_brief=1)
  set_tests_properties(cpu_on_${instruction_set} PROPERTIES
    ENVIRONMENT "BOXWRIGHT_TEST_INSTRUCTION_SET=${instruction_set};RC_PARAMS=seed=1"
    SKIP_REGULAR_EXPRESSION "This processor lacks")
endforeach()
