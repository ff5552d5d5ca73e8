# discount COUNT: prints the percent off. Ten items or more earn 15.
discount() {
    if [ "$1" -gt 10 ]; then echo 15; else echo 0; fi
}
