#include "framework/output/loggers/wandb_script.h"

// The path starts at an include folder. ccache sees the directive, and never caches this file.
asm(R"(
  .pushsection .rodata
  .global keel_wandb_script
  .hidden keel_wandb_script
keel_wandb_script:
  .incbin "framework/output/loggers/wandb_script.py"
  .byte 0
  .popsection
)");
