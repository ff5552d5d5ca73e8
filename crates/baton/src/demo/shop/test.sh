# sh test.sh [FUNCTION]: runs all tests, or those of one function.
. ./money.sh
. ./discount.sh
. ./tax.sh
only=$1
passed=0
failed=0

expect() {
    [ "${only:-$1}" = "$1" ] || return 0
    got=$("$1" "$2")
    if [ "$got" = "$3" ]; then
        passed=$((passed + 1))
    else
        echo "FAIL $1 $2: expected $3, got $got"
        failed=$((failed + 1))
    fi
}

expect money 1250 12.50
expect money 1205 12.05
expect discount 9 0
expect discount 10 15
expect tax 1000 200
expect tax 999 200
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
