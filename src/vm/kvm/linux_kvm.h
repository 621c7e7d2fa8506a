// The only place that includes <linux/kvm.h>.
#pragma once

#include <linux/stddef.h>

// Before Linux 6.6 this macro adds an empty struct. In C++ that takes space, and so changes the ioctl numbers.
#undef __DECLARE_FLEX_ARRAY
#define __DECLARE_FLEX_ARRAY(TYPE, NAME) TYPE NAME[0]  // NOLINT(bugprone-reserved-identifier)

#include <linux/kvm.h>

static_assert(sizeof(kvm_cpuid2) == 8 && sizeof(kvm_msrs) == 8);
