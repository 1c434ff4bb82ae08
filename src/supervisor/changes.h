/* What the command did in the overlays, for --report. */
#pragma once

struct run;

/* Tells the run's front of each path that differs from the host's. */
void changes_report(struct run *run, int props);
