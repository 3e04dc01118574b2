# CTest includes this file to register the GoogleTest cases of `program`, which run in `checkout`.
#
# Loading libtorch takes longer than most tests do, so the cases of a suite share a process. A long
# suite is cut into parts, which CTest can run in parallel.

set(cases_in_a_process 12)

function(register_part name filter)
  add_test(${name} ${program} --gtest_filter=${filter} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES WORKING_DIRECTORY ${checkout} TIMEOUT 900)
endfunction()

execute_process(COMMAND ${program} --gtest_list_tests WORKING_DIRECTORY ${checkout}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE " +#[^\n]*" "" listing "${listing}") # The values of parameters.
string(REGEX MATCHALL "[^ \n]+\\.(\n  [^\n]+)+" suites "${listing}")
if(NOT suites)
  message(FATAL_ERROR "${program} lists no tests")
endif()

foreach(cases IN LISTS suites)
  string(REPLACE "\n  " ";" cases "${cases}")
  list(POP_FRONT cases suite)
  list(TRANSFORM cases PREPEND ${suite})
  list(LENGTH cases count)
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} ${cases_in_a_process})
    list(SUBLIST cases ${first} ${cases_in_a_process} part)
    list(JOIN part ":" filter)
    register_part(${suite}from_${first} ${filter})
  endforeach()
endforeach()
