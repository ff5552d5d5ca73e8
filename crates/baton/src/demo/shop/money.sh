# money CENTS: prints an amount with two decimals.
money() {
    printf '%d.%d\n' $(($1 / 100)) $(($1 % 100))
}
