cmake_minimum_required(VERSION 3.19)
execute_process(COMMAND git describe --tags --abbrev=0 WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  OUTPUT_VARIABLE tag OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
project(calc VERSION ${tag} LANGUAGES C)
enable_testing()
add_executable(test_add test_add.c calc.c)
add_test(NAME adds COMMAND test_add)
