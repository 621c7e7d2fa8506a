mayfly_add_annotated(fib SOURCES fib.c OPTIONS -g)
# A bare exit is no part of the API, so this reaches the library's insides.
mayfly_add_annotated(costs SOURCES costs.cpp OPTIONS -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/guest/abi)
