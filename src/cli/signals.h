#pragma once

namespace boxwright::cli {

// From here on, SIGINT and SIGTERM ask for a stop. A second SIGINT ends the process at once.
void CatchSignals();
// 0 if there was none.
int CaughtSignal();

}  // namespace boxwright::cli
