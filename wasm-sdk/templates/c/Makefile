# Runs the native tests. `matchwright rules build` makes the module.

.PHONY: test
test:
	$(CC) $(CFLAGS) -Wall -Isdk/c *.c sdk/c/matchwright.c sdk/c/json.c -lm -o test_rules
	./test_rules
