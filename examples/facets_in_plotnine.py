"""Monthly house sales in three Texan cities, on a logarithmic axis."""

import plotnine as p9
from plotnine.data import txhousing

from kernsmooth_core.plotnine import smooth

sales = txhousing.query("city in ('Austin', 'Midland', 'Waco')")
plot = p9.ggplot(sales, p9.aes("date", "sales")) + p9.geom_point(size=0.3, na_rm=True)
plot += p9.geom_smooth(method=smooth, color="blue", na_rm=True)
fig = (plot + p9.facet_wrap("city") + p9.scale_y_log10() + p9.theme(figure_size=(9, 4))).draw()
