"""Our versions of the results in HS-PINNnet's paper."""
