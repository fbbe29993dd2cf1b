#pragma once

namespace boxwright::cli {

// From here on, SIGINT, SIGTERM, SIGHUP and SIGPIPE ask for a stop. A second SIGINT ends the process at once.
void CatchSignals();
// The first, or 0 if there was none.
int CaughtSignal();

}  // namespace boxwright::cli
