"""A plant as they are really built: machines side by side, a loop, silent conveyors, codes and habits."""
