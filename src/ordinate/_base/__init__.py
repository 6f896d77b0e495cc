"""What every layer uses: messages, threads, compilation and the memory guard."""
