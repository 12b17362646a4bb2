# How each measure agrees with people: 300 stories from five systems, each rated by three crowd workers
# (YipingNUS/scratchplot-story-generation, Apache-2.0, the folder crowdsource/).
#
# The source keeps stories and ratings in several files, so there is nothing to download as it stands. Merge
# them into one table, with the columns below and the mean of each story's ratings.
# Name it as `stories.collections.scratchplot.data` in a config that has `study: scratchplot`.

report: {title: Story measures against human ratings}

stories:
  collections:
    scratchplot:
      data: rated_stories.csv
      text: story
      group: system
      ratings: [coherence, naturalness, interestingness]
