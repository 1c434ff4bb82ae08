# Reads libFuzzer's record of a merge, and prints the `most` inputs that add the most to what those in `known`,
# a directory, reach. The record has two counts, the files' names, and then "FT NUMBER FEATURE..." for each.
NR == 1 { count = $1 }
NR > 2 && NR <= count + 2 { name[NR - 3] = $0 }
$1 == "FT" { features[$2] = $0 }

function gain(input, takes,    list, i, new) {
        for (i = split(features[input], list); i > 2; i--)
                if (!(list[i] in reached)) {
                        new++
                        if (takes)
                                reached[list[i]] = 1
                }
        return new
}

END {
        for (i = 0; i < count; i++)
                if (index(name[i], known) == 1)
                        gain(i, 1)
        for (; most > 0; most--) {
                best = 0
                for (i = 0; i < count; i++)
                        if ((new = gain(i, 0)) > best) {
                                best = new
                                choice = i
                        }
                if (!best)
                        break
                gain(choice, 1)
                print name[choice]
        }
}
