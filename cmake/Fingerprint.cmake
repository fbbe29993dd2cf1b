# The program and the LibTorch plug-in are built apart, but hand each other C++ objects. So each holds a
# hash of the sources that the plug-in is made from, and they work together only if the two are equal.

set(BOXWRIGHT_PLUGIN_SOURCES base/* detection/* graph/* plugin/* torch/*)
list(TRANSFORM BOXWRIGHT_PLUGIN_SOURCES PREPEND ${CMAKE_CURRENT_LIST_DIR}/../src/)

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE fingerprinted ${BOXWRIGHT_PLUGIN_SOURCES})
  foreach(source IN LISTS fingerprinted)
    file(SHA256 ${source} hash)
    string(SHA256 fingerprint "${fingerprint}${hash}")
  endforeach()
  file(WRITE fingerprint.h "inline constexpr char kFingerprint[] = \"${fingerprint}\";\n")
  return()
endif()

# Lets the target's sources include "fingerprint.h".
function(boxwright_fingerprint target)
  file(GLOB_RECURSE fingerprinted CONFIGURE_DEPENDS ${BOXWRIGHT_PLUGIN_SOURCES})
  add_custom_command(OUTPUT fingerprint.h DEPENDS ${fingerprinted}
                     COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.h)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
