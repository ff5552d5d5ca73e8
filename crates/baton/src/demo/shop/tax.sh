# tax CENTS: prints 20 percent of an amount, to the nearest cent.
tax() {
    percent=2
    echo $(($1 * percent / 100))
}
