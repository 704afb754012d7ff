/* Read a value, and add a total to one. */
$function $number load_$stored(i64 at, $global const $stored *from)
{
    return from[at];
}

$function void add_to_$stored(i64 at, $global $stored *to, $number total)
{
    to[at] += total;
}
