# Plots what `entangle-bench growth` wrote. Usage: gnuplot -c growth.gp DATA_FOLDER IMAGE_FOLDER
set terminal svg size 720,280 font "sans-serif,12" background "white"
set border 3
set tics nomirror
set grid ytics
set xrange [0:*]
set yrange [0:*]
set offsets 0, 0, graph 0.1, 0
set format x "%.0s%c"
unset key
set linetype 1 linecolor "#1f6feb" linewidth 2 pointtype 7 pointsize 0.5

do for [series in "clients entities"] {
    data = ARG1 . "/growth-" . series . ".dat"
    set output ARG2 . "/growth-" . series . ".svg"
    set xlabel series eq "clients" ? "Clients, among 10,000 movers" \
                                   : "Movers at one density, for 1,000 clients"
    set multiplot layout 1,2
    set title "Server CPU, ms a tick"
    plot data using 1:2 with linespoints
    set title "Bytes for each client and tick"
    plot data using 1:3 with linespoints
    unset multiplot
}
