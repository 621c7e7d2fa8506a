target_sources(mayfly_objects PRIVATE budget.cpp cgroup.cpp failure.cpp fork.cpp interrupt.cpp mapping.cpp memory_file.cpp text.cpp thread.cpp)
