"""Episodes played by hand: games against agents, regret analysis, feedback and demonstrations."""
