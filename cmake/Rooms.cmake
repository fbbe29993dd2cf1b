add_library(boxwright_options INTERFACE)
cmake_path(SET sources NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src)
target_include_directories(boxwright_options INTERFACE ${sources})
# Without contraction, scalar arithmetic rounds alike on every processor; kernels ask for FMA by name.
target_compile_options(boxwright_options INTERFACE -Wall -Wextra -Wshadow -Wno-sign-compare
                       -Wno-missing-field-initializers -ffp-contract=off)

# Makes the current folder the library boxwright_<name>.
#   USES: earlier rooms.  PUBLIC, PRIVATE: other libraries.
function(boxwright_room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "USES;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(FIND BOXWRIGHT_ROOMS ${name} position)
  foreach(used IN LISTS room_USES)
    list(FIND BOXWRIGHT_ROOMS ${used} used_position)
    if(used_position GREATER_EQUAL position)
      message(FATAL_ERROR "src/${name} may not use src/${used}, which comes after it")
    endif()
  endforeach()
  list(TRANSFORM room_USES PREPEND boxwright_)
  add_library(boxwright_${name} STATIC ${sources})
  target_link_libraries(boxwright_${name}
                        PUBLIC boxwright_options ${room_USES} ${room_PUBLIC} PRIVATE ${room_PRIVATE})
endfunction()
