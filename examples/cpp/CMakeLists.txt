# cmake -S examples/cpp -B FOLDER -DCMAKE_PREFIX_PATH=WHERE_BOXWRIGHT_IS_INSTALLED && cmake --build FOLDER
cmake_minimum_required(VERSION 4.4)
project(find_objects LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
find_package(boxwright 0.1 CONFIG REQUIRED)
add_executable(find_objects find_objects.cc)
target_link_libraries(find_objects PRIVATE boxwright::boxwright)
