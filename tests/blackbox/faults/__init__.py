"""Drives load at a deployment, breaks it at seeded points, and checks what it acknowledged against how things end.

A seed fixes the tickets, the faults and the counts of replies between them. Threads and processes still race.
"""
