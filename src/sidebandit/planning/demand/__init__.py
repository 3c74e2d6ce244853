"""The demand model. It takes a day at a time, for all series at once, and never looks ahead.

It works on the *root scale*, √demand + 1, where the noise of counts is close to normal and small counts stay in
range. A day with no sale says "at most" there, and one that sold out says "at least".
"""
