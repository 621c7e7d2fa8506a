target_sources(mayfly_objects PRIVATE arguments.cpp copy.cpp extent.cpp last_call.cpp raise.cpp started_image.cpp stub_call.cpp)
