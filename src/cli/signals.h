#pragma once

namespace boxwright::cli {

// From here on, SIGINT, SIGTERM, SIGHUP and SIGPIPE ask for a stop. A second SIGINT ends the process at once.
void CatchSignals();
// For a stop that came to another worker.
void StopAsIf(int signal);
// The first, or 0 if there was none.
int CaughtSignal();

}  // namespace boxwright::cli
