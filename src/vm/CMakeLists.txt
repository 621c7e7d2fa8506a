target_sources(mayfly_objects PRIVATE
  backend.cpp pages.cpp
  kvm/device.cpp kvm/kick.cpp kvm/kvm_machine.cpp kvm/page_tables.cpp kvm/sparse_tables.cpp kvm/vcpu.cpp
  process/child.cpp process/process_machine.cpp process/supervisor.cpp)
