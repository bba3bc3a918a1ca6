"""Yahoo, FRED, users' files and the simulated market, each as tidy frames."""
