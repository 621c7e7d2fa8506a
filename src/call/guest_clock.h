#pragma once

#include "mailbox.h"

namespace mayfly::core {

/// The time now, in the form that lets a guest's vDSO carry on from it.
///
/// Every error is on the slow side, and the host gives a new reading at each entry. So the guest's clock never runs
/// ahead of the host's, and never backwards; it lags by at most a thousandth of the time since the last reading.
mayfly_clock read_clock();

}  // namespace mayfly::core
