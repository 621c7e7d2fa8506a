target_sources(mayfly_objects PRIVATE mayfly.cpp)
